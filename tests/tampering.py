"""Changing a snapshot as someone would who wants it to pass."""

import hashlib
import json


def unlock(folder):
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)
    return folder


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def reseal(folder, payload=True):
    def digest(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()

    def write(name, paths):
        lines = (f"{digest(path)}  {path.relative_to(folder)}\n" for path in paths)
        (folder / name).write_text("".join(lines))

    if payload:
        write("manifest-sha256.txt", [p for p in folder.glob("data/**/*") if p.is_file()])
    tags = ("bagit.txt", "bag-info.txt", "manifest-sha256.txt", "snapshot.json")
    write(
        "tagmanifest-sha256.txt",
        [*(folder / name for name in tags), *folder.glob("ro-crate*"), *folder.glob("README*")],
    )
    seal = digest(folder / "tagmanifest-sha256.txt")
    (folder / "COMPLETE").write_text(f"run_id: {folder.name}\ntagmanifest_sha256: {seal}\n")
