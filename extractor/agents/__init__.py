"""What each agent loads as its instructions, and where a rule must go to reach it."""

from extractor.agents.known import agents_here, instructions, loaded_files
from extractor.agents.placement import Placement, hidden_by, place

__all__ = ["Placement", "agents_here", "hidden_by", "instructions", "loaded_files", "place"]
