"""What people and other systems see: reports, the review page, the live view and the fleet."""
