from pathlib import Path

from snakemake_filecontract.release import steps
from snakemake_filecontract.release.config import Config

options = dict(snakemake.params.items())
state = Path(options.pop("bindings", steps.WRAPPER_BINDINGS))
manifest = snakemake.input.get("manifest")

with steps.job(snakemake.log) as findings:
    # The manifest stands for the discovery that made it.
    discovery = {"discovery": {"registry": manifest}} if manifest else {}
    config = Config.parse({"publish": options, **discovery})
    recorded = steps.recorded_config(config, snakemake.config)
    manifest = Path(manifest) if manifest else None
    publication = steps.publish_release(config, manifest, state, Path.cwd(), recorded)
    findings += publication.warnings
    steps.write_receipt(Path(snakemake.output[0]), config, publication)
