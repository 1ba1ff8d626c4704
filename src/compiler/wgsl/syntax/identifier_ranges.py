"""Prints identifier_ranges.inc. Python's identifiers follow XID_Start and XID_Continue, as WGSL's do."""

import textwrap
import unicodedata


def print_table(name: str, prefix: str) -> None:
    inside = [code >= 0x80 and (prefix + chr(code)).isidentifier() for code in range(0x110000)]
    edges = [hex(code) for code in range(1, len(inside)) if inside[code] != inside[code - 1]]
    print(f"constexpr char32_t {name}[] = {{")
    print(textwrap.fill(", ".join(edges) + "};", 120, initial_indent="    ", subsequent_indent="    "))


if __name__ == "__main__":
    print(f"// Written by identifier_ranges.py from Unicode {unicodedata.unidata_version}.")
    print("// Each pair is a range's first character and the one after its last.")
    print_table("kIdentifierStart", "")
    print_table("kIdentifierContinue", "a")
