from handrail.agents.codex.session import call as call
from handrail.agents.codex.session import find_program as find_program
