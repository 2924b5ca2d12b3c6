"""Copy the page's libraries into it, so that users need no Node. This needs npm.

python scripts/vendor.py
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

VENDOR = Path(__file__).parents[1] / "gateway/wikkg_gateway/web/vendor"
PACKAGES = ("preact@11.3.0", "htm@3.1.1", "pdfjs-dist@6.5.438")
_DECODERS = ("jbig2.wasm", "openjpeg.wasm", "qcms_bg.wasm")
_SYMBOL_FONTS = ("FoxitDingbats.pfb", "FoxitSymbol.pfb", "LICENSE_FOXIT")
_LICENCES = ("JBIG2", "OPENJPEG", "QCMS", "PDFJS_JBIG2", "PDFJS_OPENJPEG", "PDFJS_QCMS")
FILES = {
    "preact/dist/preact.mjs": "preact.js",
    "preact/hooks/dist/hooks.mjs": "hooks.js",
    "preact/LICENSE": "LICENSE_PREACT",
    "htm/dist/htm.mjs": "htm.js",
    "htm/LICENSE": "LICENSE_HTM",
    "pdfjs-dist/legacy/build/pdf.min.mjs": "pdf.js",
    "pdfjs-dist/legacy/build/pdf.worker.min.mjs": "pdf.worker.js",
    "pdfjs-dist/LICENSE": "LICENSE_PDFJS",
    **{f"pdfjs-dist/standard_fonts/{name}": name for name in _SYMBOL_FONTS},
    **{f"pdfjs-dist/wasm/{name}": name for name in _DECODERS},
    **{f"pdfjs-dist/wasm/LICENSE_{name}": f"LICENSE_{name}" for name in _LICENCES},
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        install = ["npm", "install", "--ignore-scripts", "--omit=optional", "--prefix", folder]
        subprocess.run([*install, *PACKAGES], check=True)
        shutil.rmtree(VENDOR, ignore_errors=True)
        VENDOR.mkdir()
        for source, name in FILES.items():
            content = Path(folder, "node_modules", source).read_bytes()
            if name in ("preact.js", "hooks.js"):
                # An import map would be an inline script, which the page's policy forbids.
                content = content.replace(b'from"preact"', b'from"./preact.js"')
                content = re.sub(rb"//# sourceMappingURL=.*\n?", b"", content)
            (VENDOR / name).write_bytes(content)


if __name__ == "__main__":
    main()
