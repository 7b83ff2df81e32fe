from handrail.agents.claude.session import call as call
