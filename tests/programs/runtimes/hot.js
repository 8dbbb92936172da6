// Spends its time in outer > middle > inner, for as many milliseconds of CPU time as it is told.
function inner(seed) {
    let value = seed;
    for (let step = 0; step < 20000; step++) value = (value * 31 + step) | 0;
    return value;
}

function middle(seed) {
    return inner(seed) + 1;
}

function outer(ms) {
    const end = process.cpuUsage().user + ms * 1000;
    let sum = 0;
    while (process.cpuUsage().user < end) {
        for (let round = 0; round < 20; round++) sum ^= middle(round);
    }
    return sum;
}

outer(Number(process.argv.at(-1)));
