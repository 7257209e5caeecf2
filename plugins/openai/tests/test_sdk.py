"""The SDK's typed replies are left undefined, and other code in the process does not notice."""

import subprocess
import sys

PROGRAM = """
import importlib, pkgutil, sys
from hemm_plugin_openai.sdk import import_lightly

import_lightly()
import hemm_plugin_openai.service, openai
assert "openai.types.responses.response" not in sys.modules

for module in pkgutil.walk_packages(openai.resources.__path__, "openai.resources."):
    importlib.import_module(module.name)
from openai.types.chat import *
assert ChatCompletion.construct(id="1").id == "1" and openai.types.responses.Response
print(sorted(it for package in (openai.types, openai.types.chat, openai.types.responses) for it in dir(package)))
"""


def test_the_sdk_is_whole_after_a_light_import():
    plain = PROGRAM.replace("\nimport_lightly()", "").replace("not in sys.modules", "in sys.modules")
    outputs = [subprocess.run([sys.executable, "-c", it], capture_output=True, text=True) for it in (PROGRAM, plain)]
    assert [it.stderr for it in outputs] == ["", ""]
    assert outputs[0].stdout == outputs[1].stdout
