"""What people do with an audit: review cases, investigate, follow up and sign off."""
