"""The Claude judge: it reads every new exchange in condensed form, and decides what a note already covers."""
