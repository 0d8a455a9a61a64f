"""Crashes the interpreter below a chain of its own C functions: crash.py FAULT LINK..."""
import bisect, copy, faulthandler, functools, heapq, io, itertools, json, pickle, re, sys, threading


def method(name, then, result=None):
    """An object whose special method goes on down the chain."""
    def special(*_):
        then()
        return result
    return type("Link", (), {name: special})()


def in_thread(then):
    thread = threading.Thread(target=then)
    thread.start()
    thread.join()


LINKS = {
    "sort": lambda then: sorted([1], key=lambda _: then()),
    "map": lambda then: list(map(lambda _: then(), [1])),
    "json": lambda then: json.dumps({"a": [object()]}, default=lambda _: then()),
    "parse": lambda then: json.loads('[{"a": 1}]', object_hook=lambda _: then()),
    "regex": lambda then: re.sub("a+", lambda _: then(), "baa"),
    "reduce": lambda then: functools.reduce(lambda *_: then(), [1, 2]),
    "cache": lambda then: functools.lru_cache(lambda: then())(),
    "exec": lambda then: exec("x = [then() for _ in range(1)]", {"then": then}),
    "generator": lambda then: sum(then() for _ in itertools.chain([1])),
    "pickle": lambda then: pickle.dumps({"a": [method("__reduce__", then)]}),
    "repr": lambda then: repr({1: [method("__repr__", then, "")]}),
    "format": lambda then: "{} {:>4}".format(1.5, method("__format__", then, "")),
    "print": lambda then: print(method("__str__", then, ""), file=io.StringIO()),
    "heap": lambda then: heapq.heappush([1], method("__lt__", then, True)),
    "bisect": lambda then: bisect.insort([1], method("__lt__", then, True)),
    "hash": lambda then: {method("__hash__", then, 1)},
    "copy": lambda then: copy.deepcopy([method("__deepcopy__", then)]),
    "thread": in_thread,
}
FAULTS = {
    "read": faulthandler._read_null,
    "divide": faulthandler._sigfpe,
    "raise": lambda: faulthandler._raise_exception(0xC0000005),
}


def descend(names):
    if names:
        LINKS[names[0]](lambda: descend(names[1:]))
    else:
        FAULTS[sys.argv[1]]()


descend(sys.argv[2:])
