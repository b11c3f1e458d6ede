"""A tissue is all that moves continuously between sites: neighbours' values, media at sites, and their diffusion.

Its agents' equations are solved as one system, in steps for all sites. Sites are in *tiles* of LANES, and agents in
*blocks* that have a lane for each site of a tile, so that a sum over neighbours takes a few shifted loads (`stencil`).

| Step | In |
| --- | --- |
| The sites to solve are listed, and their values loaded | `groups` |
| A step is attempted, and its size and method are chosen | `explicit`, `implicit`, `errors`, `pace` |
| Amounts are kept positive and conserved, and the pieces are stored | `amounts`, `keeping` |
| Each agent is given the *courses* of the sums that it reads, as polynomials | `courses`, `handing` |

An agent with plain ODEs *adopts* its piece of the solution, when it is next read. Any other, and one that has been
written to, follows its *own* stepper along those courses. Then its piece is only a forecast, from which it may stray
(`agents`).

A birth, a death, a move or a stray makes a *patch* of the sites around it, as does an error that is too large at a few
sites. A patch is solved again at its own pace, against the courses of the sites outside. It grows until the difference
at its rim is within the tolerance (`patches`, `stepping`). This is a self-adjusting multirate method, as in Savcenco,
Hundsdorfer and Verwer (2007).
"""
