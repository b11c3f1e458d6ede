"""Sites: who is at each, what that adds up to, and what has to be told when it changes.

An agent's site is one of its variables. Each site has a row of quantities, which `occupants` keeps up for the types
that something looks for. `quantities` combines them over neighbours, and notes the sites that a change concerns.
`settling` deals with those before time goes on: it has channels weigh them again, and writes to the agents that store
an aggregate, as those do that read one in `when` or `inputs`.
"""
