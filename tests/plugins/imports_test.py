"""Plug-ins that share an interpreter get their own modules. Needs no PyTorch."""

import functools
import sys
import tempfile
import unittest
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv.pop())  # the folder that holds the built package

from fp8bench import _load  # noqa: E402
from fp8bench._imports import Imports  # noqa: E402

load = functools.cache(_load.load)


class PluginModules(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name)
        self.addCleanup(self.restore, list(sys.path), list(sys.meta_path), set(sys.modules))
        self.write("site/library.py", "")
        sys.path.append(str(self.root / "site"))
        self.imports = Imports()

    @staticmethod
    def restore(path, meta_path, modules):
        sys.path[:], sys.meta_path[:] = path, meta_path
        for name in sys.modules.keys() - modules:
            del sys.modules[name]

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def module_of(self, plugin, search_path=None):
        self.imports.turn_to(plugin, search_path)
        return load(plugin)

    def test_neighbours_of_one_name_stay_apart(self):
        source = "import kernel, library\ndef later():\n    from lazy.part import WHO\n    return WHO"
        plugins = {who: self.write(f"{who}/{who}.py", source) for who in ("old", "new")}
        for who in plugins:
            self.write(f"{who}/kernel.py", f"WHO = '{who}'")
            self.write(f"{who}/lazy/part.py", f"WHO = '{who}'")
        for who in ("old", "new", "old", "new"):
            module = self.module_of(plugins[who])
            self.assertEqual((module.kernel.WHO, module.later()), (who, who))
            self.assertIs(sys.modules["kernel"], module.kernel)
        self.assertIs(load(plugins["old"]).library, load(plugins["new"]).library)

    def test_an_installed_module_and_a_checkout_of_it_stay_apart(self):
        self.write("site/kernel.py", "WHO = 'installed'")
        self.write("src/kernel.py", "WHO = 'checkout'")
        self.write("beside/kernel.py", "WHO = 'beside'")
        checkout = [str(self.root / "src"), *sys.path]
        inserting = f"import sys\nsys.path.insert(0, {checkout[0]!r})\nimport kernel"
        self.assertEqual(self.module_of(self.write("a/a.py", "import kernel")).kernel.WHO, "installed")
        self.assertEqual(self.module_of(self.write("b/b.py", inserting), checkout).kernel.WHO, "checkout")
        self.assertEqual(self.module_of(self.write("beside/c.py", "import kernel")).kernel.WHO, "beside")
        self.assertIs(
            self.module_of(self.write("d/d.py", "import kernel")).kernel, load(self.root / "a/a.py").kernel
        )

    def test_plugins_of_one_folder_share_its_modules(self):
        self.write("both/helper.py", "")
        first, second = (self.module_of(self.write(f"both/{name}.py", "import helper")) for name in "ab")
        self.assertIs(first.helper, second.helper)

    def test_a_plugin_may_be_named_after_its_library(self):
        module = self.module_of(self.write("mine/library.py", "import library"))
        self.assertEqual(Path(module.library.__file__).parent.name, "site")


if __name__ == "__main__":
    unittest.main()
