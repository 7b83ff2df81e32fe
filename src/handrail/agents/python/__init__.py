from handrail.agents.python.session import call as call
