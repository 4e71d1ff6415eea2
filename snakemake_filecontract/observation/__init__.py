"""What a job really read, wrote and ran."""
