from pathlib import Path

from snakemake_filecontract.host.metadata import recorded_rules
from snakemake_filecontract.release import steps
from snakemake_filecontract.release.config import Config

with steps.job(snakemake.log) as findings:
    config = Config.parse(snakemake.params.config)
    code, recorded = Path(snakemake.params.code), snakemake.params.recorded
    workflow = steps.read_workflow(config, recorded_rules(Path.cwd()))
    publication = steps.publish_release(config, workflow, code, recorded)
    findings += publication.warnings
    steps.write_publication(Path(snakemake.output.receipt), config, publication)
    steps.announce(publication)
