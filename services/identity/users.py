"""Creating and finding users, and setting their passwords."""

from sqlalchemy.exc import IntegrityError
from sqlmodel import select

from models.system.database import Db, add
from models.tables.users import User
from models.values.errors import Conflict, Invalid, NotFound
from models.values.text import named_zone
from services.audit import record_user_action
from services.identity.fields import MAX_NAME_LENGTH, clean_email, clean_name
from services.identity.passwords import PasswordHash, hash_password
from services.identity.sessions import end_all_sign_ins


def create_user(
    db: Db,
    email: str,
    password: str | PasswordHash,
    *,
    name: str | None = None,
    timezone: str = "UTC",
    is_admin: bool = False,
) -> User:
    """Create a user.

    In the server, pass the result of `hash_password`, so that other writers do not wait for the hashing.
    """
    email = clean_email(email)
    user = User(
        email=email,
        name=clean_name((name or "").strip() or email.partition("@")[0][:MAX_NAME_LENGTH]),
        timezone=named_zone(timezone).key,
        password_hash=_encoded(password),
        is_admin=is_admin,
    )
    try:
        with db.begin_nested():
            return add(db, user)
    except IntegrityError:
        raise Conflict(f"{email} already has an account.") from None


def find_user(db: Db, email: str) -> User | None:
    try:
        return db.exec(select(User).where(User.email == clean_email(email))).first()
    except Invalid:
        return None


def get_user(db: Db, email: str) -> User:
    user = find_user(db, email)
    if user is None:
        raise NotFound(f"No user has the address {email}.")
    return user


def reset_password(db: Db, email: str, password: str | PasswordHash) -> User:
    """Set a password as the instance's operator. The user's sign-ins end; their second factor stays on."""
    user = get_user(db, email)
    user.password_hash = _encoded(password)
    end_all_sign_ins(db, user.id)
    record_user_action(db, user.id, "password.reset")
    return user


def _encoded(password: str | PasswordHash) -> str:
    return (hash_password(password) if isinstance(password, str) else password).encoded
