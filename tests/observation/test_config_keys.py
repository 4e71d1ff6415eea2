"""The keys that code reads are noted, and the code cannot tell."""

import copy
import json
import pickle
import pprint

import pytest
import yaml

from snakemake_filecontract.observation import config_keys
from snakemake_filecontract.observation.log import start_log

SHARED = {"n": 1}
CONFIG = {"a": {"b": 1, "c": [{"d": 2}]}, "x/y": None, 3: "", "p": SHARED, "q": SHARED}
MODULES = {"copy": copy, "json": json, "pickle": pickle, "pprint": pprint, "yaml": yaml}


@pytest.mark.parametrize(
    ("code", "keys"),
    [
        ("isinstance(config, dict), type(config) == dict, str(type(config))", ""),
        ("config['a']['b' * 1]", "config/a/b"),
        ("config.get('a', {}).get('z', 5), 'z' in config", "config/a/z config/z"),
        (
            "config['a']['c'][0]['d'], config['x/y'], config[3]",
            "config/a/c config/x%2Fy config/%:3",
        ),
        ("config['a'] and config['a']['b']", "config/a/b"),
        ("config['a']['b'], dict(**config['a'])", "config/a"),
        ("bool(config['a'])", "config/a"),
        ("config['q']['n']", "config/q config/p/n"),
        ("'{a[b]}'.format_map(config)", "config/a/b"),
        ("json.dumps(config)", "config"),
        ("json.dumps(config, indent=1)", "config"),
        ("yaml.safe_dump(config, sort_keys=False), yaml.dump(config['a'])", "config"),
        ("repr(config), pprint.pformat(config, width=9), f'{config}'", "config"),
        ("pickle.loads(pickle.dumps(config)), copy.deepcopy(config), config.copy()", "config"),
        ("{} | config, len(config), {} == config, type(config)(a=1)", "config"),
    ],
)
def test_in_python(tmp_path, code, keys):
    start_log(log := tmp_path / "log")
    config = pickle.loads(pickle.dumps(config_keys.ForScript(CONFIG, log), protocol=4))
    assert eval(code, MODULES | {"config": config}) == eval(code, MODULES | {"config": CONFIG})
    assert config_keys.keys_read(log) == set(keys.split())
    assert all(config_keys.digest_of_key(key, CONFIG, "/w") for key in keys.split())


def test_code_that_could_tell_is_given_the_plain_configuration():
    assert config_keys.can_be_tracked(CONFIG, "json.dump(snakemake.config, f)")
    assert not config_keys.can_be_tracked(CONFIG, "pickle.dump(snakemake.config, f)")


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ('snakemake@config[["a"]][["b"]] + snakemake@config$z$y', "config/a/b config/z"),
        ("all <- snakemake@config\npart = all$a\npart[['c']]", "config/a/c"),
        ("f(snakemake@config$a); snakemake@params$p", "config/a"),
        ("snakemake@config[[name]]", ""),
    ],
)
def test_named_in_r(text, keys):
    assert config_keys.keys_named(text, CONFIG) == set(keys.split())


def test_only_the_projects_own_path_is_no_change():
    def digest(value, workdir):
        return config_keys.digest_of_key("config/a", {"a": value}, workdir)

    assert digest(["/é/old/x"], "/é/old") == digest(["/new/x"], "/new")
    assert digest("/old2/x", "/old") != digest("/new2/x", "/new")
