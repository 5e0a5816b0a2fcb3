"""How our graphs mark the parts they add to a model's input. Ids never reach a model; the lead-ins do."""

SYSTEM_ID = "inspector:system"
SUMMARY_ID = "inspector:summary"
EVIDENCE_ID = "inspector:evidence"
REQUEST_ID = "inspector:request"
INSTRUCTIONS_ID = "inspector:instructions"  # a system prompt that any graph gave as an argument, not as a message
VARIABLES_ID = "inspector:variables"  # the values for a prompt that the provider keeps
OFFLINE_ID = "inspector:offline:"  # starts the id of a summary that a replay wrote in place of the user's model

SUMMARY_LEAD = "Summary of earlier turns: "
EVIDENCE_LEAD = "Retrieved passages:\n"
SUMMARY_REQUEST = "Now write the new summary."

STAND_IN = "stand-in"
MIDDLEWARE_LEAD = "Here is a summary of the conversation to date:"  # SummarizationMiddleware's words
STAND_IN_LABEL = "stand-in, not a language model"


def model_label(model: str) -> str:
    return STAND_IN_LABEL if model == STAND_IN else model
