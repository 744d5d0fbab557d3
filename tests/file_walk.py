"""Do seeded random things to the files here, and print each result: file_walk.py SEED STEPS"""

import errno
import hashlib
import os
import random
import shutil
import subprocess
import sys

NAMES = ["a", "b", "ckpt", "data", ".hidden", "big", "odd, name:\n"]
STARTS = ["", "", "", "../elsewhere/", "~/"]
draw = random.Random(int(sys.argv[1]))


def path():
    names = draw.choices(NAMES, k=draw.choice([1, 1, 2, 2, 3]))
    return draw.choice(STARTS) + "/".join(names)


def content(name):
    with open(name, "rb") as file:
        return hashlib.md5(file.read()).hexdigest()


def write(name, mode):
    with open(name, mode) as file:
        return file.write("new")


def facts(name):
    status = os.lstat(name)
    is_old = status.st_mtime < 2e9 / 2
    size = status.st_size if os.path.isfile(name) and not os.path.islink(name) else None
    return oct(status.st_mode), size, is_old and status.st_mtime_ns


def shell(line, *names):
    return subprocess.run(["sh", "-c", line, "sh", *names], capture_output=True).returncode


def tree(top):
    for parent, folders, files in sorted(os.walk(top)):
        for name in (os.path.join(parent, each) for each in sorted(folders + files)):
            is_file = os.path.isfile(name) and not os.path.islink(name)
            yield os.path.relpath(name, top), facts(name), is_file and content(name)


ACTIONS = {
    "read": lambda a, b: content(a),
    "facts": lambda a, b: facts(a),
    "list": lambda a, b: sorted((e.name, e.is_dir(), e.is_symlink()) for e in os.scandir(a)),
    "write": lambda a, b: write(a, "w"),
    "append": lambda a, b: write(a, "a"),
    "update": lambda a, b: write(a, "r+"),
    "create": lambda a, b: write(a, "x"),
    "truncate": lambda a, b: os.truncate(a, 2),
    "mkdir": lambda a, b: os.mkdir(a),
    "makedirs": lambda a, b: os.makedirs(a, exist_ok=True),
    "remove": lambda a, b: os.remove(a),
    "rmdir": lambda a, b: os.rmdir(a),
    "rmtree": lambda a, b: shutil.rmtree(a),
    "rename": os.rename,
    "rename again": os.rename,
    "symlink": lambda a, b: os.symlink(os.path.basename(b), a),
    "chmod": lambda a, b: os.chmod(a, 0o750),
    "utime": lambda a, b: os.utime(a, (5, 5)),
    "cp": lambda a, b: shell('cp -p "$1" "$2"', a, b),
    "rm": lambda a, b: shell('cd "$1" && rm -rf a', a),
}
for _ in range(int(sys.argv[2])):
    action, names = draw.choice(sorted(ACTIONS)), (path(), path())
    try:
        result = ACTIONS[action](*map(os.path.expanduser, names))
    except OSError as error:
        result = errno.errorcode.get(error.errno)
    print(action, names, result)
for top in (".", "../elsewhere", "~"):
    print(*tree(os.path.expanduser(top)), sep="\n")
