# Each replica's own address, never the load balancer's.
- targets:
    - replica-1:8000
    - replica-2:8000
