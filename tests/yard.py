"""A small office's documents, by id, each with its title."""

ORDERS = """# Orders

| Order | Client | Billed | Margin |
| --- | --- | --- | --- |
| W-301 | Fenn Bakery | £1,200 | £310 |
| W-302 | Loxley School | £4,750 | -£90 |
| W-303 | Fenn Bakery | £860 | £145 |
| W-304 | Marsh Dairy | £2,020 | £505 |
| W-305 | Fenn Bakery | £3,300 | £720 |
"""
HANDBOOK = """# Gate

The gate is locked at night because fuel was stolen from the yard. \
Visitors may not park in the yard. Staff may bring bicycles inside.

# Starting the generator

1. Check the oil.
2. Open the fuel tap.
3. Pull the cord.

# First aid

The first aid box contains:

- plasters
- eye wash
- a foil blanket

# Keys

A lost key costs £15 to replace.
"""
PUMPS = "\n\n".join(
    f"{model}\n\nReplace the filter every {weeks} weeks. Keep the inlet clear."
    for model, weeks in (("PX-10", 6), ("PX-20", 14), ("PX-30", 22))
)
MINUTES = """# 3 February 2026

Summer fair. We agreed to hold the fair on 6 June.

# 14 April 2026

Summer fair. The fair is moved to 27 June, because the field is being drained.
"""
FILES = {
    "orders": ("Orders", ORDERS),
    "handbook": ("Handbook", HANDBOOK),
    "pumps": ("Pump manual", PUMPS),
    "minutes": ("Minutes", MINUTES),
    "notice": ("Notice", "Please take care of your things. A lost key costs £25 to replace."),
    "travel-1": (
        "Travel policy, version 1",
        "Issued May 2023.\n\nThe meal allowance is £18 a day.",
    ),
    "travel-2": (
        "Travel policy, version 2",
        "Issued May 2025.\n\nThe meal allowance is £24 a day.",
    ),
    "roles": ("Roles", "Tess Whitby is the fire warden."),
    "phones": (
        "Phones",
        "| Name | Extension |\n|-|-|\n| Omar Reyes | 410 |\n"
        "| Tess Whitby | 417 |\n| Jun Sato | 422 |",
    ),
}
