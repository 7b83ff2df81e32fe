from handrail.agents.acp.session import call as call
