"""WikKG through OpenAI's client. Start `wikkg serve` on the home of `wikkg demo` first."""

import os
import sys

from openai import OpenAI

address = sys.argv[1] if sys.argv[1:] else "127.0.0.1:8080"
with OpenAI(base_url=f"http://{address}/v1", api_key=os.getenv("WIKKG_API_KEY", "none")) as api:
    reply = api.chat.completions.create(
        model="default", messages=[{"role": "user", "content": "Who designed the Mini?"}]
    )
    print(reply.choices[0].message.content)
