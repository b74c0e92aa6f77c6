import uuid

import django
from django.contrib.postgres.fields import ArrayField
from django.db import models

CONDITION = "condition" if django.VERSION >= (5, 1) else "check"


class Author(models.Model):
    name = models.CharField(max_length=40, unique=True)
    token = models.UUIDField(default=uuid.uuid4)


class Shelf(models.Model):
    label = models.SlugField()


class Book(models.Model):
    author = models.ForeignKey(Author, models.CASCADE, related_name="books")
    shelves = models.ManyToManyField(Shelf)
    title = models.TextField(db_index=True)
    pages = models.PositiveIntegerField(default=1)
    price = models.DecimalField(max_digits=8, decimal_places=2, null=True)
    printed = models.DateTimeField(null=True)
    reading = models.DurationField(null=True)
    extra = models.JSONField(default=dict)
    tags = ArrayField(models.CharField(max_length=9), default=list)

    class Meta:
        unique_together = [("author", "title")]
        indexes = [models.Index(fields=["-printed", "pages"], name="recent")]
        constraints = [models.CheckConstraint(name="no_gifts", **{CONDITION: models.Q(price__gt=0)})]
