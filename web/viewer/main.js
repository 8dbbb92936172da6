import { loadModel } from "./model/load.js";

document.body.append((await loadModel()).recording.title);
