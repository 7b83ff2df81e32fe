from handrail.agents.command.program import call as call
from handrail.agents.command.program import run_program as run_program
