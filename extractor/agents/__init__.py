"""What each agent loads as its instructions, where a rule must go to reach it, and how our hook is put into it."""
