"""The providers' real clients, aimed at the mock."""

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI

IS_OLD_GEMINI = "use_interactions_api" not in ChatGoogleGenerativeAI.model_fields


def client(kind, server, **options):
    server.prompt_tokens = 0  # so that no verdict rests on the mock's count
    url = server.url.removesuffix("/v1")
    if kind == "gemini":
        if IS_OLD_GEMINI and options.get("use_interactions_api"):
            pytest.skip("this langchain-google-genai has no Interactions API")
        return ChatGoogleGenerativeAI(model="gemini-test", base_url=url, api_key="key", max_retries=0, **options)
    if kind == "anthropic":
        return ChatAnthropic(model="claude-test", base_url=url, api_key="key", max_tokens=50, max_retries=0, **options)
    uses_responses = kind == "responses"
    return ChatOpenAI(model="m", base_url=server.url, api_key="key", use_responses_api=uses_responses, **options)
