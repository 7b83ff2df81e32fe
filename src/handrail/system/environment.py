"""The environment variables that a child process gets."""

import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

# Where programs, locales, certificates and proxies are. Nothing that names a repository or a login.
_ALLOWED = """
    PATH HOME USER LOGNAME SHELL TMPDIR TZ TERM CI NO_COLOR LANG LANGUAGE LC_ALL LC_CTYPE
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME LD_LIBRARY_PATH
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
    PYENV_ROOT PYENV_VERSION NVM_DIR CARGO_HOME RUSTUP_HOME GOROOT GOPATH JAVA_HOME
"""


def child_environment(extra: Mapping[str, str], pass_env: Iterable[str] = ()) -> dict[str, str]:
    """A small allow-list, the variables that `pass_env` names or matches, then `extra`."""
    names = _ALLOWED.split()
    for glob in pass_env:
        names += [name for name in os.environ if fnmatchcase(name, glob)]
    return {**{name: os.environ[name] for name in names if name in os.environ}, **extra}
