"""The environment variables that a child process gets."""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

# Where programs, locales, certificates and proxies are, and how each toolchain is set up.
# Nothing that names a repository or is a login.
_ALLOWED = """
    PATH HOME USER LOGNAME SHELL TMPDIR TZ TERM CI NO_COLOR LANG LANGUAGE LC_ALL LC_CTYPE
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
    DO_NOT_TRACK DISABLE_TELEMETRY DOTNET_CLI_TELEMETRY_OPTOUT NEXT_TELEMETRY_DISABLED

    CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH
    LD_LIBRARY_PATH DYLD_LIBRARY_PATH DYLD_FALLBACK_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH
    SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET HOMEBREW_PREFIX VCPKG_ROOT CUDA_HOME
    NIX_CFLAGS_COMPILE NIX_LDFLAGS NIX_SSL_CERT_FILE LOCALE_ARCHIVE
    ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR MISE_CONFIG_DIR SDKMAN_DIR

    PYENV_ROOT PYENV_VERSION CONDA_PREFIX CONDA_DEFAULT_ENV CONDA_EXE MAMBA_ROOT_PREFIX
    PIP_CACHE_DIR PIP_CONFIG_FILE PIP_CERT UV_CACHE_DIR UV_PYTHON UV_PYTHON_INSTALL_DIR UV_OFFLINE
    PIP_NO_INDEX POETRY_CACHE_DIR
    NVM_DIR VOLTA_HOME FNM_DIR PNPM_HOME COREPACK_HOME BUN_INSTALL DENO_DIR
    npm_config_cache NPM_CONFIG_CACHE YARN_CACHE_FOLDER PLAYWRIGHT_BROWSERS_PATH
    CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS RUSTDOCFLAGS RUSTC_WRAPPER CARGO_NET_OFFLINE
    GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOENV GOFLAGS GOTOOLCHAIN GOEXPERIMENT
    GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOINSECURE CGO_ENABLED CGO_CFLAGS CGO_LDFLAGS
    JAVA_HOME MAVEN_HOME M2_HOME GRADLE_HOME GRADLE_USER_HOME
    ANDROID_HOME ANDROID_SDK_ROOT ANDROID_NDK_HOME FLUTTER_ROOT PUB_CACHE
    GEM_HOME GEM_PATH RBENV_ROOT RBENV_VERSION DOTNET_ROOT NUGET_PACKAGES COMPOSER_HOME
    MIX_HOME HEX_HOME PERL5LIB R_LIBS_USER
    DOCKER_CONTEXT DOCKER_TLS_VERIFY DOCKER_CERT_PATH
""".split()  # noqa: SIM905
# An address may hold a login. One that does is passed on only when `pass_env` names it.
_ADDRESSES = """
    GOPROXY PIP_INDEX_URL PIP_EXTRA_INDEX_URL UV_INDEX_URL UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL
    PIP_FIND_LINKS UV_FIND_LINKS
    npm_config_registry NPM_CONFIG_REGISTRY YARN_NPM_REGISTRY_SERVER DOCKER_HOST
""".split()  # noqa: SIM905
_HOLDS_LOGIN = re.compile(r"(?<!ssh)://[^/\s]*@|\?")


def child_environment(extra: Mapping[str, str], pass_env: Iterable[str] = ()) -> dict[str, str]:
    """A small allow-list, the variables that `pass_env` names or matches, then `extra`."""
    plain = [name for name in _ADDRESSES if not _HOLDS_LOGIN.search(os.environ.get(name, ""))]
    allowed = {name: os.environ[name] for name in (*_ALLOWED, *plain) if name in os.environ}
    return layered(allowed | passed_variables(pass_env), extra)


def passed_variables(globs: Iterable[str]) -> dict[str, str]:
    names = {name for glob in globs for name in os.environ if fnmatchcase(name, glob)}
    return {name: os.environ[name] for name in sorted(names)}


def layered(users: Mapping[str, str], ours: Mapping[str, str]) -> dict[str, str]:
    """Ours win, except that the user's PYTHONPATH arrives too, after our own entries."""
    env = {**users, **ours}
    if users.get("PYTHONPATH") and ours.get("PYTHONPATH"):
        entries = f"{ours['PYTHONPATH']}{os.pathsep}{users['PYTHONPATH']}".split(os.pathsep)
        env["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(entries))
    return env
