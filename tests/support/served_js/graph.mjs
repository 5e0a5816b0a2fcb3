import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph"

const answer = () => ({ messages: [{ role: "assistant", content: "Noted." }] })
export const graph = new StateGraph(MessagesAnnotation).addNode("answer", answer).addEdge(START, "answer").compile()
