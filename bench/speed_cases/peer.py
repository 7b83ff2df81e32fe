"""The same work on LangGraph, with its SQLite checkpointer:  peer.py DATABASE loop|lanes N"""

import operator
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send


class State(TypedDict):
    count: int
    done: Annotated[int, operator.add]


database, case, size = sys.argv[1], sys.argv[2], int(sys.argv[3])
graph = StateGraph(State)
if case == "lanes":
    graph.add_node("work", lambda item: {"done": 1})
    graph.add_conditional_edges(START, lambda _: [Send("work", n) for n in range(size)])
else:
    graph.add_node("work", lambda state: {"count": state["count"] + 1})
    graph.add_edge(START, "work")
    graph.add_conditional_edges("work", lambda state: "work" if state["count"] < size else END)

with SqliteSaver.from_conn_string(database) as saver:
    config = {"configurable": {"thread_id": "1"}, "recursion_limit": size + 2}
    config |= {"max_concurrency": 32} if case == "lanes" else {}
    end = graph.compile(checkpointer=saver).invoke({"count": 0}, config, durability="sync")
assert end["done" if case == "lanes" else "count"] == size
