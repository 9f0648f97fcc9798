#!/usr/bin/env python3
"""Lays out tresor with its libraries, manual and licences in a folder that can be moved anywhere."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
LICENCES = ROOT / "packaging/licences"
DROP_INS = ("sacct", "sreport", "sbank", "seff")

# Compiled into the program, so the loader does not list them.
HEADER_ONLY = ("cli11", "cpp-httplib", "indicators", "tomlplusplus", "xxhash")
IN_DASHBOARD = ("echarts", "tslib", "zrender")

# For accounts that sign in by other means than MariaDB's default.
DATABASE_PLUGINS = (
    "caching_sha2_password",
    "client_ed25519",
    "dialog",
    "mysql_clear_password",
    "parsec",
    "sha256_password",
)

# Takes the toolchain's place in paths that the libraries have built in. Only root can create files there.
BUILT_IN_PREFIX = b"/etc/tresor"

Package = dict[str, Any]


def output(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def installed_packages(prefix: Path) -> list[Package]:
    return [json.loads(file.read_text()) for file in sorted(prefix.glob("conda-meta/*.json"))]


def libraries_of(file: Path, toolchain: Path) -> set[Path]:
    """Those of the toolchain that the file loads, directly or not. The rest are glibc's."""
    found = {Path(os.path.normpath(path)) for path in re.findall(r"=> (/.*) \(0x", output("ldd", file))}
    return {path for path in found if path.resolve().is_relative_to(toolchain)}


def copy_program(source: Path, target: Path, search_path: str, toolchain: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    output(toolchain / "bin/x86_64-conda-linux-gnu-strip", "--strip-unneeded", "-o", target, source)
    # RPATH, unlike RUNPATH, wins over the LD_LIBRARY_PATH that a cluster's modules set.
    output(toolchain / "bin/patchelf", "--force-rpath", "--set-rpath", search_path, target)
    prefix = bytes(toolchain)
    if len(prefix) >= len(BUILT_IN_PREFIX):
        content = re.sub(
            re.escape(prefix) + rb"[^\0]*",
            lambda path: path[0].replace(prefix, BUILT_IN_PREFIX).ljust(len(path[0]), b"\0"),
            target.read_bytes(),
        )
        target.write_bytes(content)
    target.chmod(0o755)


def stage_programs(binary: Path, toolchain: Path, stage: Path) -> set[Path]:
    """Returns the libraries that were bundled."""
    plugins = [toolchain / f"lib/mariadb/plugin/{name}.so" for name in DATABASE_PLUGINS]
    engine = binary.with_name("tresor-engine")
    duckdb = toolchain / "lib/libduckdb.so"  # The engine loads it by itself.
    libraries = {duckdb}.union(*(libraries_of(file, toolchain) for file in (engine, duckdb, *plugins)))
    copy_program(binary, stage / "bin/tresor", "$ORIGIN/../lib/tresor", toolchain)
    for library in (engine, *libraries):
        copy_program(library, stage / "lib/tresor" / library.name, "$ORIGIN", toolchain)
    for plugin in plugins:
        copy_program(plugin, stage / "lib/tresor/plugin" / plugin.name, "$ORIGIN/..", toolchain)
    (stage / "lib/tresor/drop-in").mkdir()
    for name in DROP_INS:
        (stage / "lib/tresor/drop-in" / name).symlink_to("../../../bin/tresor")
    return libraries | set(plugins)


def info_folder(package: Package) -> Path:
    """conda keeps licences and recipes in its cache alone, so a package that has left the cache is fetched again."""
    folder = Path(package["link"]["source"])
    if not (folder / "info").is_dir():
        installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), "micromamba")
        with tempfile.TemporaryDirectory() as scratch:
            prefix = Path(scratch) / "prefix"
            channel = ("--override-channels", "--channel", "conda-forge")
            pinned = "{name}={version}={build}".format_map(package)
            output(installer, "create", "--yes", "--quiet", "--no-deps", "--prefix", prefix, *channel, pinned)
            folder = Path(installed_packages(prefix)[0]["link"]["source"])
    return folder / "info"


def duckdb_notices(package: Package) -> str:
    """Of the libraries that are compiled into DuckDB."""
    listing = tomllib.loads((LICENCES / "duckdb.toml").read_text())
    if listing["version"] != package["version"]:
        sys.exit(f"packaging/licences/duckdb.toml must be checked against DuckDB {package['version']}")
    text = "DuckDB holds these libraries. The Unicode data in utf8proc is under the licence in ../icu.\n"
    for licence in sorted({licence for licence, _ in listing["libraries"].values()}):
        text += f"\n{' ' + licence + ' ':=^100}\n\n"
        for name, (own_licence, holders) in listing["libraries"].items():
            text += f"{name}: Copyright (c) {holders}\n" if own_licence == licence else ""
        text += "\n" + (ROOT / "LICENSE" if licence == "Apache-2.0" else LICENCES / f"{licence}.txt").read_text()
    return text


def source_of(package: Package, recipe: Path) -> str:
    """The archive that a library under a GNU licence was built from, as its recipe names it."""
    if "LGPL" not in package["license"] and "exception" not in package["license"]:
        sys.exit("{name} is under {license}, which would apply to all of tresor".format_map(package))
    rendered = next(file for name in ("rendered_recipe.yaml", "meta.yaml") if (file := recipe / name).exists())
    found = re.search(r"(?ms)^ *source:.*?(\w+://\S+).*?sha256: *(\w{64})", rendered.read_text())
    if found is None:
        sys.exit(f"{rendered} names no source")
    return "\n{name} {version}: {license}\n".format_map(package) + f"  {found[1]}\n  SHA-256 {found[2]}\n"


def stage_licences(libraries: set[Path], toolchain: Path, folder: Path) -> None:
    files = {str(library.resolve().relative_to(toolchain)) for library in libraries}
    lines = ["tresor is under the Apache License 2.0. It comes with these packages of conda-forge, whose recipes name"]
    lines += ["their sources. Their licences are in the folders beside this file. libduckdb/THIRD-PARTY covers the"]
    lines += ["libraries inside DuckDB, and SOURCE-OFFER the source of those under the GNU licences.", ""]
    offer = (LICENCES / "offer.txt").read_text()
    for package in installed_packages(toolchain):
        if package["name"] in HEADER_ONLY or files.intersection(package["files"]):
            lines.append("{name} {version} (build {build}): {license}".format_map(package))
            info = info_folder(package)
            if (info / "licenses").is_dir():
                shutil.copytree(info / "licenses", folder / package["name"])
            if package["name"] == "libduckdb":
                write(folder / "libduckdb/THIRD-PARTY", duckdb_notices(package))
            if "GPL" in package["license"]:
                offer += source_of(package, info / "recipe")
                shutil.copytree(info / "recipe", folder / package["name"] / "recipe")
    write(folder / "SOURCE-OFFER", offer)
    # GCC's runtime packages hold no text of their own.
    shutil.copytree(toolchain / "share/licenses/gcc-libs", folder / "gcc-libs")
    lines += ["", "The dashboard holds these packages of npm.", ""]
    for source in (path for name in IN_DASHBOARD for path in ROOT.glob(f"web/node_modules/{name}")):
        name = source.name
        lines.append("{name} {version}: {license}".format_map(json.loads((source / "package.json").read_text())))
        (folder / name).mkdir()
        for text in (*source.glob("LICENSE*"), *source.glob("NOTICE*"), *source.glob("licenses/*")):
            shutil.copy(text, folder / name)
    write(folder / "BUNDLED", "\n".join(lines) + "\n")
    shutil.copy(ROOT / "LICENSE", folder)


def stage_manuals(stage: Path) -> None:
    program = stage / "bin/tresor"
    output(program, "manual", stage / "share/man/man1")
    write(stage / "share/bash-completion/completions/tresor", output(program, "completion", "bash"))
    write(stage / "share/zsh/site-functions/_tresor", output(program, "completion", "zsh"))
    shutil.copytree(ROOT / "docs", stage / "share/doc/tresor/docs")
    for page in ROOT.glob("*.md"):
        shutil.copy(page, stage / "share/doc/tresor")


def stage_site_files(stage: Path, prefix: Path) -> None:
    shutil.copytree(ROOT / "examples", stage / "share/tresor/examples")
    shutil.copytree(ROOT / "packaging/proxy", stage / "share/tresor/proxy")
    shutil.copy(ROOT / "packaging/client.toml", stage / "share/tresor")
    shutil.copytree(ROOT / "spark", stage / "share/tresor/spark", ignore=shutil.ignore_patterns("__pycache__"))
    for unit in (ROOT / "packaging/systemd").iterdir():
        text = unit.read_text().replace("/usr/bin/tresor", str(prefix / "bin/tresor"))
        write(stage / "lib/systemd/system" / unit.name, text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("toolchain", type=Path)
    parser.add_argument("stage", type=Path, help="replaced if it exists")
    parser.add_argument("--prefix", type=Path, default=Path("/usr"), help="where the systemd units look for tresor")
    options = parser.parse_args()
    toolchain: Path = options.toolchain.resolve()
    stage: Path = options.stage

    os.umask(0o022)
    shutil.rmtree(stage, ignore_errors=True)
    libraries = stage_programs(options.binary, toolchain, stage)
    stage_licences(libraries, toolchain, stage / "share/licenses/tresor")
    stage_manuals(stage)
    stage_site_files(stage, options.prefix)
    output("chmod", "-R", "u=rwX,go=rX", stage)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{sys.argv[0]}: {error}")
