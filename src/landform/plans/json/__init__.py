"""Plans and states in the peers' JSON form."""
