import pytest

from handrail.contract.policy.deprecations import find_deprecated, rule_problem
from handrail.contract.policy.packs import PACKS

# A use, and code that looks like it.
CASES = {
    "python": [
        ("datetime.utcnow()", "arrow.utcnow()"),
        ("Field(default_factory=dt.datetime.utcnow)", "dt.datetime.now(UTC)"),
        ("datetime.utcfromtimestamp(0)", "datetime.fromtimestamp(0, UTC)"),
        ("threading.currentThread()", "QThread.currentThread()"),
        ("threading.activeCount()", "threading.active_count()"),
        *[
            (f"isinstance(x, collections.{name})", f"isinstance(x, collections.abc.{name})")
            for name in ("Callable", "Iterable", "Mapping", "MutableMapping", "Sequence")
        ],
        ("@asyncio.coroutine\ndef f(): pass", "asyncio.coroutines"),
        ("inspect.getargspec(f)", "inspect.getfullargspec(f)"),
        ("configparser.SafeConfigParser()", "configparser.RawConfigParser()"),
        ("ssl.wrap_socket(s)", "context.wrap_socket(s)"),
        ("self.assertEquals(a, b)", "self.assertEqual(a, b)"),
        ("self.assertNotEquals(a, b)", "self.assertNotEqual(a, b)"),
        ("self.assertRegexpMatches(a, b)", "self.assertRegex(a, b)"),
        ("self.assertRaisesRegexp(E, b)", "self.assertRaisesRegex(E, b)"),
        *[
            (
                f"from collections import (\n  deque,\n  {name},\n)",
                f"from collections.abc import {name}",
            )
            for name in ("Callable", "Iterable", "Mapping", "MutableMapping", "Sequence")
        ],
        ("from threading import Lock, currentThread", "from threading import current_thread"),
        ("from threading import activeCount as n", "from threading import Lock\nactiveCount = 1"),
        ("from asyncio import coroutine", "from asyncio import coroutines"),
        ("from inspect import getargspec", "from inspect import getfullargspec as getargspec"),
        ("from configparser import SafeConfigParser", "from .configparser import SafeConfigParser"),
        ("from ssl import wrap_socket", "from ssl import SSLContext"),
        ("import os, asyncore as loop", "'''\nimport asyncore\n'''"),
        ("from distutils.core import setup", "from setuptools import distutils"),
        ("import imp", "import importlib"),
        ("from pipes import quote", "from .pipes import quote\nimport app.pipes"),
    ],
    "node": [
        ("new Buffer('a', 'hex')", "new ArrayBuffer(8)"),
        ("Buffer(8)", "Buffer.alloc(8)"),
        ("os.tmpDir()", "os.tmpdir()"),
        ("fs.exists(path, (found) => {})", "fs.existsSync(path); fs.exists(path)"),
        ("util.isArray(a)", "Array.isArray(a)"),
        ("util._extend(a, b)", "util.extend(a, b)"),
        ("crypto.createCipher('aes', key)", "crypto.createCipheriv('aes', key, iv)"),
        ("crypto.createDecipher('aes', key)", "crypto.createDecipheriv('aes', key, iv)"),
        ("process.mainModule.filename", "require.main.filename"),
        ("url.parse(address, true)", "URL.parse(address)"),
    ],
}


@pytest.mark.parametrize(
    ("pack", "paths"), [("python", ["a.py"]), ("node", ["a.js", "a.mjs", "a.ts", "a.tsx"])]
)
def test_every_rule_has_a_hit_and_a_near_miss(pack, paths):
    assert not any(map(rule_problem, PACKS[pack]))
    fired = set()
    for path in paths:
        for use, near_miss in CASES[pack]:
            rules = [r for r in PACKS[pack] if find_deprecated([r], path, use.encode(), None)]
            assert len(rules) == 1, use
            fired.update(rules)
            assert not find_deprecated(PACKS[pack], path, near_miss.encode(), None)
    assert fired == set(PACKS[pack])
