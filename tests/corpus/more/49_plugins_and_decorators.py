import abc
import functools
import weakref


class Plugin(abc.ABC):
    registry = {}

    def __init_subclass__(cls, suffix, **options):
        super().__init_subclass__(**options)
        Plugin.registry[suffix] = cls

    @abc.abstractmethod
    def run(self): ...


@functools.total_ordering
class Markdown(Plugin, suffix=".md"):
    def run(self):
        return self.cost

    @functools.cached_property
    def cost(self):
        print("computed once")
        return 3

    def __lt__(self, other):
        return False


@functools.singledispatch
def show(value):
    return "other"


@show.register
def _(value: int | float):
    return "number"


@functools.lru_cache(maxsize=8)
def ways(n):
    """Count."""
    return 1 if n < 2 else ways(n - 1) + ways(n - 2)


plugin = Plugin.registry[".md"]()
print(plugin.run(), plugin.run(), plugin >= plugin, show(True), show(""), ways(90), ways.cache_info(), ways.__doc__)
print(functools.partial(int, base=2)("11"), functools.partial(divmod, functools.Placeholder, 4)(9), sorted("bAc", key=functools.cmp_to_key(lambda a, b: ord(b) - ord(a))))
weakref.finalize(plugin, print, "released")
del plugin
try:
    Plugin()
except TypeError as error:
    print(error)
