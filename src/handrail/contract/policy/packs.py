"""Ready-made deprecation rules, for `deprecated: [python]`.

A hit is a hard stop, so a pack holds only spellings that are unlikely to mean anything else.
A module that is imported under another name is not followed.
"""

from handrail.records.specs import DeprecationRule

_PYTHON = {
    # Deprecated in 3.12.
    "datetime.utcnow": "datetime.now(timezone.utc)",
    "$MODULE.datetime.utcnow": "datetime.now(timezone.utc)",
    "$CLASS.utcfromtimestamp": "datetime.fromtimestamp(seconds, timezone.utc)",
    # Deprecated in 3.10.
    "threading.currentThread": "threading.current_thread()",
    "threading.activeCount": "threading.active_count()",
    # Removed in 3.10 to 3.12.
    "collections.Callable": "collections.abc.Callable",
    "collections.Iterable": "collections.abc.Iterable",
    "collections.Mapping": "collections.abc.Mapping",
    "collections.MutableMapping": "collections.abc.MutableMapping",
    "collections.Sequence": "collections.abc.Sequence",
    "asyncio.coroutine": "async def",
    "inspect.getargspec": "inspect.signature()",
    "configparser.SafeConfigParser": "configparser.ConfigParser",
    "ssl.wrap_socket": "ssl.SSLContext.wrap_socket()",
    "self.assertEquals": "assertEqual()",
    "self.assertNotEquals": "assertNotEqual()",
    "self.assertRegexpMatches": "assertRegex()",
    "self.assertRaisesRegexp": "assertRaisesRegex()",
}
_PYTHON_MODULES = {  # removed in 3.12 and 3.13
    "asyncore": "asyncio",
    "distutils": "setuptools, packaging or sysconfig",
    "imp": "importlib",
    "pipes": "shlex.quote() or subprocess",
}
_IMPORT = r"^[ \t]*(?:from +{0}(?:\.[\w.]+)? +import\b|import +(?:[\w. ]+, *)*{0}\b)"
_FROM_IMPORT = r"^[ \t]*from +{0} +import\b(?: *\([\w\s,]*|[\w ,]*)\b(?<!as ){1}\b"
_IMPORTABLE = ("threading", "collections", "asyncio", "inspect", "configparser", "ssl")

_NODE = {  # each with its code in Node's list of deprecations
    "new Buffer($$$)": "Buffer.from() or Buffer.alloc()",  # DEP0005
    "Buffer($$$)": "Buffer.from() or Buffer.alloc()",
    "os.tmpDir": "os.tmpdir()",  # DEP0022
    "fs.exists($PATH, $CALLBACK)": "fs.access() or fs.stat()",  # DEP0034
    "util.isArray": "Array.isArray()",  # DEP0044
    "util._extend": "Object.assign()",  # DEP0060
    "crypto.createCipher": "crypto.createCipheriv()",  # DEP0106
    "crypto.createDecipher": "crypto.createDecipheriv()",
    "process.mainModule": "require.main",  # DEP0138
    "url.parse($$$)": "new URL()",  # DEP0169
}

PACKS: dict[str, tuple[DeprecationRule, ...]] = {
    "python": (
        *(DeprecationRule(use, pattern, language="python") for pattern, use in _PYTHON.items()),
        *(
            DeprecationRule(use, regex=_FROM_IMPORT.format(*name.split(".")), language="python")
            for name, use in _PYTHON.items()
            if name.startswith(_IMPORTABLE)
        ),
        *(
            DeprecationRule(use, regex=_IMPORT.format(module), language="python")
            for module, use in _PYTHON_MODULES.items()
        ),
    ),
    "node": tuple(
        DeprecationRule(use, pattern, language=language)
        for language in ("javascript", "typescript")
        for pattern, use in _NODE.items()
    ),
}
