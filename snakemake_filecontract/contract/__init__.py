"""`filecontract.yaml`, and running the checks that it asks for."""
