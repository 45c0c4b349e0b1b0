"""Saves numbered records for ever, and notes each one in ./acknowledged once its last call has succeeded."""

import itertools
import os
import sys
import time

slot, writer, pause_ms = map(int, sys.argv[1:])
acknowledged = os.open("acknowledged", os.O_WRONLY | os.O_APPEND)


def save(path, flags, record):
    file = os.open(path, os.O_WRONLY | os.O_CREAT | flags)
    for piece in (record[:3], record[3:-2], record[-2:]):
        try:
            os.write(file, piece)
        except OSError:
            os.closerange(file, file + 1)
            raise
        if pause_ms:
            time.sleep(pause_ms / 1000)
    os.close(file)


for n in itertools.count():
    record = b"%d %d %s.\n" % (writer, n, b"x" * ((writer + n) * 7919 % 1500))
    key = f".crumbs/context/key{slot % 8}"
    try:
        if (writer + n) % 3 == 0:
            save(key, os.O_TRUNC, record)
        elif (writer + n) % 3 == 1:
            save(f"{key}.tmp.{slot}", os.O_TRUNC, record)
            os.rename(f"{key}.tmp.{slot}", key)
        else:
            save(key, os.O_APPEND, record)
    except OSError:
        time.sleep(0.01)
    else:
        os.write(acknowledged, b"%d %d\n" % (writer, n))
