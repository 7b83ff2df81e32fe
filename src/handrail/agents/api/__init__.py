from handrail.agents.api.session import MODULES as MODULES
from handrail.agents.api.session import call as call
