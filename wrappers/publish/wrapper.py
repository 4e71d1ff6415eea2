from pathlib import Path

from snakemake_filecontract.host.metadata import recorded_rules
from snakemake_filecontract.release import steps
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.snapshot.samples import Samples
from snakemake_filecontract.snapshot.workflow import Workflow

options = dict(snakemake.params.items())
state = Path(options.pop("bindings", steps.WRAPPER_BINDINGS))
manifest = snakemake.input.get("manifest")

with steps.job(snakemake.log) as findings:
    # The manifest stands for the discovery that made it.
    discovery = {"discovery": {"registry": manifest}} if manifest else {}
    config = Config.parse({"publish": options, **discovery})
    recorded = steps.recorded_config(config, snakemake.config)
    strays = steps.find_stray_withdrawals(config, snakemake.config)
    chosen = steps.chosen_config(config, snakemake.config)
    workflow = Workflow(recorded_rules(Path.cwd()), stray_withdrawals=strays, config=chosen)
    samples = Samples.read(Path(manifest), state, None) if manifest else None
    publication = steps.publish_release(config, workflow, Path.cwd(), recorded, samples)
    findings += publication.warnings
    steps.write_publication(Path(snakemake.output[0]), config, publication)
    steps.announce(publication)
