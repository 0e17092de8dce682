"""Written by agent-ops for one command: imports from other checkouts of the repository come from this one instead.

Python runs it after the `.pth` files, by which editable installs add their folders or their finders.
"""

import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def read_checkouts():
    with open(os.path.join(HERE, "checkouts"), "rb") as listing:
        return listing.read().decode(sys.getfilesystemencoding(), "surrogateescape").split("\0")


def is_within(path, folder):
    return path == folder or path.startswith(folder + os.sep)


def is_installed(path, checkout):
    """An environment may lie in a checkout, but holds none of its code."""
    prefix = os.path.realpath(sys.prefix)
    if is_within(prefix, checkout) and prefix != checkout and is_within(path, prefix):
        return True
    return bool({"site-packages", "dist-packages"} & set(path.split(os.sep)))


def holds_distributions(folder):
    return os.path.isdir(folder) and any(name.endswith(".dist-info") for name in os.listdir(folder))


def own_path(path):
    real = os.path.realpath(path)
    # Worktrees may lie inside the main checkout, so the innermost one counts.
    checkout = max((top for top in CHECKOUTS if is_within(real, top)), key=len, default=OWN)
    if checkout == OWN or is_installed(real, checkout):
        return path
    own = OWN + real[len(checkout):]
    # What `pip install --target` made is no source either.
    return path if not os.path.exists(own) and holds_distributions(real) else own


class OwnFinder:
    """Stands in for the finder of an editable install."""

    def __init__(self, finder):
        self.finder = finder

    def __getattr__(self, name):
        return getattr(self.finder, name)

    def find_spec(self, name, path=None, target=None):
        from importlib.util import spec_from_file_location

        spec = self.finder.find_spec(name, path, target)
        if spec is None or not spec.has_location or not spec.origin.endswith(".py"):
            return spec
        origin = own_path(spec.origin)
        if origin == spec.origin:
            return spec
        return spec_from_file_location(name, origin) if os.path.exists(origin) else None


def redirect_finders():
    for index, finder in enumerate(sys.meta_path):
        module = getattr(finder, "__module__", "")
        if module.startswith("__editable__") and hasattr(sys.modules.get(module), "MAPPING"):
            redirect_setuptools(sys.modules[module])
        elif "editable" in module:
            sys.meta_path[index] = OwnFinder(finder)


def redirect_setuptools(module):
    """Its tables are changed, since it also finds namespace packages by them, without its finder."""
    for name, path in module.MAPPING.items():
        module.MAPPING[name] = own_path(path)
    for paths in getattr(module, "NAMESPACES", {}).values():
        paths[:] = map(own_path, paths)


def run_hidden_module():
    """The system or the project may have a `sitecustomize` of its own."""
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec("sitecustomize", sys.path)
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


if sys.version_info >= (3, 5):
    CHECKOUTS = read_checkouts()
    OWN = CHECKOUTS[0]
    sys.path[:] = [own_path(entry) if os.path.isabs(entry) else entry for entry in sys.path if entry != HERE]
    redirect_finders()
    run_hidden_module()
