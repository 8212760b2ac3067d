"""The geolocate and geosubmit protocols, for clients that were written for Google or Ichnaea."""
