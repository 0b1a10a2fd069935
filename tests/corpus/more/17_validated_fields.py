class Typed:
    def __init__(self, name, kind):
        self.name, self.kind = name, kind

    def __set__(self, instance, value):
        instance.__dict__[self.name] = self.kind(value)


def checked(cls):
    for name, kind in cls.__annotations__.items():
        setattr(cls, name, Typed(name, kind))
    return cls


class Meta(type):
    def __new__(mcs, name, bases, namespace):
        return type.__new__(mcs, name, bases, namespace | {"stock": Typed("stock", int)})


class Base:
    def __init__(self, stock):
        self.stock = stock


@checked
class Late:
    stock: float

    def __init__(self, stock):
        self.stock = stock


class Made(Base, metaclass=Meta):
    pass


Mixin = type("Mixin", (), {"stock": Typed("stock", str)})


class Mixed(Base, Mixin):
    pass


for cls in (Base, Late, Made, Mixed):
    print(cls.__name__, {repr(cls(7.5).stock) for _ in range(200)}, type(cls.__dict__.get("stock")).__name__)
