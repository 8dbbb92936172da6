"""Real shells that have loaded hotwick's completions. `complete(line)` is what Tab offers."""

import os
import pty
import select
import shlex
import subprocess
from pathlib import Path

from support.host import TIMEOUT_S, require, unavailable

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
START, END = b"\x01", b"\x02"

# In both, Tab inserts every match, and Ctrl-T prints the line between START and END and clears it.
BASH_SETUP = f"""
PS1=
. {BASH_COMPLETION}
bind 'TAB: insert-completions'
bind -x '"\\C-t": printf "\\1%s\\2" "$READLINE_LINE"; READLINE_LINE='
"""
ZSH_SETUP = r"""
PS1=
fpath=($XDG_DATA_DIRS/zsh/*(/) $fpath)
autoload -U compinit && compinit -u -D
insert-all() { _main_complete; compstate[insert]=all }
print-line() { printf '\1%s\2' $BUFFER; BUFFER= }
zle -C insert-all complete-word insert-all
zle -N print-line
bindkey -e '^I' insert-all '^T' print-line
"""


class LineEditor:
    """An interactive shell on a pseudo-terminal."""

    def __init__(self, command, environment, folder):
        self._controller, terminal = pty.openpty()
        self._shell = subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal,
                                       env=environment, cwd=folder, start_new_session=True)
        os.close(terminal)
        self._type("")

    def _type(self, keys):
        os.write(self._controller, keys.encode() + b"\x14")
        shown = b""
        while END not in shown:
            assert select.select([self._controller], [], [], TIMEOUT_S)[0], shown
            shown += os.read(self._controller, 1 << 16)
        return shown.split(START)[1].split(END)[0].decode()

    def complete(self, line):
        edited = self._type(line + "\t")
        if edited == line:
            return set()
        first, *others = shlex.split(edited[line.rindex(" "):])
        # Only the first match follows what the shell takes for an earlier part of the word.
        word = line.split(" ")[-1]
        stem = word[:max(map(word.rfind, ":=")) + 1]
        return {first, *(other if other.startswith(stem) else stem + other for other in others)}

    def close(self):
        self._shell.kill()
        self._shell.wait()
        os.close(self._controller)


def bash(environment, folder):
    if not BASH_COMPLETION.exists():
        unavailable("bash-completion is not installed")
    setup = Path(environment["HOME"], ".bashrc")
    setup.write_text(BASH_SETUP)
    return LineEditor([require("bash"), "--rcfile", setup, "-i"], environment, folder)


def zsh(environment, folder):
    Path(environment["HOME"], ".zshrc").write_text(ZSH_SETUP)
    return LineEditor([require("zsh"), "--no-globalrcs", "-i"], environment, folder)


class Fish:
    def __init__(self, environment, folder):
        self._program = require("fish")
        self._settings = {"env": environment, "cwd": folder}

    def complete(self, line):
        result = subprocess.run([self._program, "-c", "complete -C $argv[1]", line], text=True,
                                capture_output=True, timeout=TIMEOUT_S, **self._settings)
        assert result.stderr == ""
        return {row.split("\t")[0] for row in result.stdout.splitlines()}

    def close(self):
        pass


SHELLS = {"bash": bash, "zsh": zsh, "fish": Fish}
