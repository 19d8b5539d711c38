# /etc/profile has just reset PATH.
PATH=/run/computerd/bin:$PATH
