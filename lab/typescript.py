"""Checks JSON values against published TypeScript types. Unknown keys are errors."""

import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from lab.deploy_tools import conda_program, node_project, run

# JSON spells an enum member as a plain string, which TypeScript would refuse.
_AS_JSON = (
    "type Json<T> = T extends string ? `${T}` : T extends (infer Item)[] ? Json<Item>[]"
    " : T extends object ? { [Key in keyof T]: Json<T[Key]> } : T;"
)


def type_errors(
    declarations: str, values: Mapping[str, Sequence[tuple[str, object]]], aliases: Mapping[str, str]
) -> dict[str, str]:
    """What tsc says of each named list of (type, value); "" where it is content. One run serves all."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "node_modules").symlink_to(node_project() / "node_modules")
        for case, pairs in values.items():
            lines = (
                f"export const value{number}: Json<{kind}> = {json.dumps(value)};"
                for number, (kind, value) in enumerate(pairs)
            )
            (folder / f"{case}.ts").write_text("\n".join([declarations, _AS_JSON, *lines]))
        options = {
            "strict": True,
            "noEmit": True,
            "skipLibCheck": True,
            "module": "esnext",
            "moduleResolution": "bundler",
            "lib": ["es2020"],
            "types": [],
            "paths": {alias: [f"./node_modules/{package}"] for alias, package in aliases.items()},
        }
        (folder / "tsconfig.json").write_text(json.dumps({"compilerOptions": options}))
        done = run(conda_program("nodejs", "node"), "node_modules/typescript/bin/tsc", cwd=folder)

    errors = dict.fromkeys(values, "")
    for message in re.findall(r"^\S.*(?:\n .*)*", done.stdout + done.stderr, re.MULTILINE):
        case = message.partition(".ts(")[0]
        if case not in errors:
            raise RuntimeError(f"tsc failed:\n{done.stdout}{done.stderr}")
        errors[case] += message + "\n"
    return errors
