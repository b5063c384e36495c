"""What both packages use, and no user does."""
