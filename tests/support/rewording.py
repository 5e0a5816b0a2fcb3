"""What the mock model writes when it should behave like a language model: it rewords, and it uses Markdown."""

import json

_SUMMARIES = {
    "sesame": "### Dinner\n\n- **Allergy:** one guest has a sesame allergy.\n- **Oven:** it takes a pair of trays.",
    "flexible": "**Trip:** the traveller holds a flexible ticket, and takes a bike that can be folded.",
}
_ANSWER = "### Short answer\n\nHere is **what I know** so far:\n\n" + "- One *more* point that fills a line.\n" * 12


def rewording(body):
    texts = [str(message["content"]) for message in body["messages"]]
    if "whether a summary keeps one fact" in texts[0]:
        return json.dumps({"verdict": "kept", "quote": json.loads(texts[1])["summary"].splitlines()[-2:][0]})
    if "summary" in texts[-1].lower():
        return next((summary for word, summary in _SUMMARIES.items() if word in " ".join(texts)), "They chatted.")
    return _ANSWER
