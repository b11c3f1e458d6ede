"""Samplers find a channel's firings: candidates arrive at a bound on the summed rate of all tuples, and are thinned.

Each has a file, and its own structs within `Channel` and `ChannelState`. Its bound is its arm of `Program.weigh`, and
holds until `ChannelState.window_end` or until someone sets `State.stale`. Its file has these functions, which all
take `run, channel`. `scheduler.channels` calls them.

`start`
    Takes the channel over, at the start of a run or from a sampler whose bound has proved infinite or wasteful.
`propose -> bool`
    Draws a candidate's inputs into `run.participants`, and says whether it is to fire.
`expire`
    Bounds the channel anew, since its window has ended. A sampler with no windows has none.

The law is the same under each, so a channel may change its sampler at any time that does not depend on the future.
"""
