import typer

from melmastoon.cli.running import blocking, instance

app = typer.Typer()


@app.command()
@blocking
async def demo() -> None:
    """Fill the tenant `demo` with a sample hotel, by running each capability a few times.

    It uses the providers that are configured, at their usual cost.
    """
    from melmastoon.demo import fill

    async with instance() as ai:
        async for line in fill(ai):
            print(line, flush=True)
    print("Done. `melmastoon login` prints a link to the console.")
